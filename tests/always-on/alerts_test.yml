# For promtool test rules: which alerts fire, and when. Time begins at 0.
rule_files: [../../packaging/always-on/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - series: 'rdma_last_fault_timestamp_seconds{kind="remote_error"}'
        values: 0x19 1200x20
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 21m
        exp_samples: [{labels: '{alertname="RdmaError"}', value: 1}]
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 31m
        exp_samples: []
  - interval: 1m
    input_series:
      - series: 'rdma_last_fault_timestamp_seconds{kind="timeout"}'
        values: 0x19 1200x20
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 21m
        exp_samples: [{labels: '{alertname="RdmaFault"}', value: 1}]
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 31m
        exp_samples: []
  - interval: 1m
    input_series:
      - series: 'rdma_time_lost_seconds_total'
        values: 0+1x15 25+10x15 175x15
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 28m
        exp_samples: [{labels: '{alertname="RdmaTimeLost"}', value: 1}]
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 45m
        exp_samples: []
  - interval: 1m
    input_series:
      - series: 'rdma_link_up'
        values: 1x30
      - series: 'rdma_link_downs_total'
        values: 0x5 1x25
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 8m
        exp_samples: [{labels: '{alertname="RdmaLinkDown"}', value: 1}]
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples: []
  - interval: 1m
    input_series:
      - series: 'rdma_capture_dropped_packets_total{place="buffer"}'
        values: 0x5 9x25
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 8m
        exp_samples: [{labels: '{alertname="RdmaCaptureDrops"}', value: 1}]
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples: []
  - interval: 1m
    input_series:
      - series: 'rdma_capture_running'
        values: 1x5 stale
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="RdmaCaptureStopped"}', value: 1}]
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 80m
        exp_samples: []
  - interval: 1m
    input_series:
      - series: 'rdma_capture_update_timestamp_seconds'
        values: 0+60x5 300x10
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples: [{labels: '{alertname="RdmaCaptureStopped"}', value: 1}]
