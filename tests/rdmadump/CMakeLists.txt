foreach(script adapters drops extcap files mlx5 queues recordings triggers)
    add_script_tests(${script}.sh)
endforeach()
