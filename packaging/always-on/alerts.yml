# Prometheus rules for the metrics of rdmadump --metrics.
groups:
  - name: rdma-traffic
    rules:
      # These two go by the time of the latest fault. increase() would miss one from before the first scrape.
      - alert: RdmaError
        expr: time() - rdma_last_fault_timestamp_seconds{kind=~"remote_error|corruption|command_error|mtu_black_hole|connect_failure"} < 600
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.kind }} on {{ $labels.instance }} {{ $labels.interface }}"
          description: A connection or a command has failed. The event in rdmadump's log names the QP, its owner and the recording.
      - alert: RdmaFault
        expr: time() - rdma_last_fault_timestamp_seconds{kind!~"remote_error|corruption|command_error|mtu_black_hole|connect_failure"} < 600
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.kind }} on {{ $labels.instance }} {{ $labels.interface }}"
          description: Traffic was held up. Run rdmascope on the recording that the event in rdmadump's log names.
      - alert: RdmaTimeLost
        expr: rate(rdma_time_lost_seconds_total[5m]) > 0.05
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "Connections on {{ $labels.instance }} {{ $labels.interface }} keep losing time"
          description: Together they lose more than 3 s of each minute to recovery and waits.
      - alert: RdmaLinkDown
        expr: rdma_link_up == 0 or increase(rdma_link_downs_total[10m]) > 0
        labels:
          severity: critical
        annotations:
          summary: "The link of {{ $labels.instance }} {{ $labels.port }} is down, or was"
          description: Check the cable and the switch's port.

  # Silence from the rules above is an all-clear only while these are silent too.
  - name: rdma-capture
    rules:
      - alert: RdmaCaptureDrops
        expr: >-
          sum without (place) (increase(rdma_capture_dropped_packets_total[10m])) > 0
          or increase(rdma_capture_missed_packets_total[10m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "rdmadump on {{ $labels.instance }} {{ $labels.interface }} loses packets"
          description: This is no fault of the network, but faults may go unseen. See rdmadump --doctor.
      - alert: RdmaCaptureStopped
        expr: >-
          rdma_capture_running == 0
          or time() - rdma_capture_update_timestamp_seconds > 120
          or (max_over_time(rdma_capture_running[1h]) unless rdma_capture_running)
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "rdmadump on {{ $labels.instance }} {{ $labels.interface }} is not watching"
          description: It has ended, hangs, or its metrics are no longer scraped.
