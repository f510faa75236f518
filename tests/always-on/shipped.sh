#!/usr/bin/env bash
# The files of packaging/always-on, with the real programs that read them.
# shellcheck source=tests/rdmadump/common.sh
source "$(dirname "$0")/../rdmadump/common.sh"

shipped=$ROOT/packaging/always-on

get_prometheus() {
    "$ROOT/tests/always-on/prepare" "$BUILD/prometheus" || skip 'Prometheus cannot be fetched'
    PATH=$BUILD/prometheus/usr/bin:$PATH
}

# Whether the query gives a number.
has_data() { # query
    promtool query instant -o json http://127.0.0.1:9090 "$1" 2>/dev/null | jq -e 'any(.[]; .value[1] != "NaN")' >/dev/null
}

test_a_fault_fires_the_alert_and_the_dashboard_has_data() {
    get_prometheus
    went_inside -rn && return
    ip link set lo up
    mkdir textfiles
    jq -n --arg rules "$shipped/alerts.yml" '{global: {scrape_interval: "1s", evaluation_interval: "1s"}, rule_files: [$rules],
        scrape_configs: [{job_name: "node", static_configs: [{targets: ["127.0.0.1:9100"]}]}]}' >prometheus.yml
    prometheus-node-exporter --web.listen-address=127.0.0.1:9100 --collector.disable-defaults --collector.textfile \
        --collector.textfile.directory=textfiles 2>exporter.log &
    prometheus --web.listen-address=127.0.0.1:9090 --config.file=prometheus.yml --storage.tsdb.path=data 2>prometheus.log &

    SIMNIC_DEVICES=mlx5_2 SIMNIC_GBPS=0.02 SIMNIC_REPORT='' rdmadump -qB 1024 --metrics textfiles/healthy.prom &
    wait_until has_data 'rate(rdma_packets_total[1m]) > 0'
    expect_equal "$(promtool query instant http://127.0.0.1:9090 ALERTS)" '' 'alerts on healthy traffic'

    # Two minutes of storage commands, some of which fail.
    mkcapture storage --packets 12000 --connections 1 nvme quick.pcap >/dev/null
    editcap -S -0.01 quick.pcap storage.pcap
    SIMNIC_DEVICES=mlx5_1 SIMNIC_REPLAY=storage.pcap SIMNIC_REPORT='' rdmadump -qB 1024 -s commands --metrics textfiles/storage.prom &
    SIMNIC_GBPS=0.02 SIMNIC_NAK_EVERY=2000 start --metrics textfiles/lossy.prom
    wait_until has_data 'ALERTS{alertname="RdmaFault", alertstate="firing", kind="network_loss", interface="mlx5_0:1"}'
    wait_until has_data 'ALERTS{alertname="RdmaError", alertstate="firing", kind="command_error", interface="mlx5_1:1"}'
    has_data 'count(ALERTS) == 2' || fail 'other alerts too'
    has_data 'node_textfile_scrape_error == 0' || fail "$(<exporter.log)"
    promtool check metrics <textfiles/storage.prom

    local query
    jq -r '.panels[].targets[].expr' "$shipped/dashboard.json" | sed 's/[$]__rate_interval/1m/g; s/[$]in[a-z]*/.*/g' >queries
    jq -r '.templating.list[].query | capture("label_values\\((?<metric>\\w+), (?<name>\\w+)") | "\(.metric){\(.name)!=\"\"}"' \
        "$shipped/dashboard.json" >>queries
    (($(wc -l <queries) > 10)) || fail 'the queries were not found'
    while read -r query; do wait_until has_data "$query"; done <queries
    # A rule over a metric that does not exist would never fire.
    while read -r query; do has_data "$query" || fail "no $query"; done < <(grep -oE 'rdma_[a-z_]+' "$shipped/alerts.yml" | sort -u)
    # They write into the folder that is about to go.
    # shellcheck disable=SC2046
    kill $(jobs -p)
    wait
}

test_each_alert_rule_fires_and_ends() {
    get_prometheus
    promtool test rules "$ROOT/tests/always-on/alerts_test.yml"
}

test_the_unit_is_sound_and_hardened() {
    command -v systemd-analyze >/dev/null || skip 'systemd is not installed'
    sed "s|^ExecStart=rdmadump|ExecStart=$BUILD/bin/rdmadump|" "$shipped/rdmadump@.service" >rdmadump@.service
    expect_equal "$(systemd-analyze verify --man=no ./rdmadump@.service 2>&1 | matching rdmadump)" ''
    # Exposure is from 0 to 100, and an unhardened service has over 90.
    systemd-analyze security --offline=true --threshold=25 ./rdmadump@.service >/dev/null
}

# The calls that a group of systemd's stands for.
calls_in() { # group
    local name
    for name in $(systemd-analyze syscall-filter "$1" 2>/dev/null | awk 'NR > 1 && $1 !~ /#/ { print $1 }'); do
        if [[ $name == @* ]]; then calls_in "$name"; else echo "$name"; fi
    done
}

setting() { sed -n "s/^$1=//p" "$shipped/rdmadump@.service"; }

test_the_units_command_keeps_within_its_sandbox() {
    command -v systemd-analyze >/dev/null || skip 'systemd is not installed'
    local command family
    mkdir -p run/rdmadump/mlx5_0 state/rdmadump/mlx5_0
    read -ra command < <(setting ExecStart | sed "s/%i/mlx5_0/g; s/%t/run/; s/%S/state/;
        s/\$OPTIONS/$(setting Environment | sed -n 's/"OPTIONS=\(.*\)"/\1/p')/")
    SIMNIC_NETDEV=lo SIMNIC_PACKETS=1500 SIMNIC_NAK_EVERY=1000 strace -fqqo trace -E "LD_PRELOAD=$netlink" \
        "${command[@]}" --duration 1 >events 2>log
    expect_json events '.file | startswith("state/rdmadump/mlx5_0/mlx5_0_2")'
    expect_equal "$(metric run/rdmadump/mlx5_0/metrics.prom rdma_faults_total network_loss)" 1
    expect_equal "$(comm -23 <(grep -oP '^\d+ +\K\w+(?=\()' trace | sort -u) <(calls_in "$(setting SystemCallFilter)" | sort -u))" '' \
        'forbidden system calls'
    while read -r family; do
        expect_contains "$(setting RestrictAddressFamilies)" "$family"
    done < <(grep -oP 'socket\(\KAF_\w+' trace | sort -u)
}

test_the_daemonsets_command_runs() {
    local words
    mkdir recordings metrics
    mapfile -t words < <(sed -n 's/^ *- \(--.*\)/\1/p' "$shipped/daemonset.yaml" | sed 's/[$](DEVICE)/mlx5_0/; s|=/|=|')
    SIMNIC_PACKETS=1500 SIMNIC_NAK_EVERY=1000 rdmadump "${words[@]}" --max-triggers 1 --after 1 >events
    expect_equal "$(jq -r .file events)" "$(echo recordings/*)"
    expect_equal "$(metric metrics/rdmadump-mlx5_0.prom rdma_faults_total network_loss)" 1
}

run_tests "$@"
