foreach(script adapters drops extcap files recordings triggers)
    add_script_tests(${script}.sh)
endforeach()
