foreach(script adapters drops events extcap files hosts ibdump keep lines mlx5 owners queues recordings triggers)
    add_script_tests(${script}.sh)
endforeach()
