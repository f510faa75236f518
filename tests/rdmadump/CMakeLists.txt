foreach(script adapters drops extcap files triggers)
    add_script_tests(${script}.sh)
endforeach()
