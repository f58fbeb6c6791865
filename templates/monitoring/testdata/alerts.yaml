# For promtool test rules. _ is a missing sample.
rule_files: [rules.yaml]
tests:
  - name: a loop fires from a series that appears with it, and a short one does not
    interval: 1m
    input_series:
      - {series: 'kindred_loop_runs_total{controller="lasting",relation="Child",kind="Secret",field=".data"}', values: _x29 40+600x20 12040x20}
      - {series: 'kindred_loop_runs_total{controller="short",relation="Child",kind="Secret",field=".data"}', values: _x29 40 90x40}
    promql_expr_test:
      - {eval_time: 28m, expr: ALERTS}
      - {eval_time: 29m, expr: 'count(ALERTS{alertstate="pending"})', exp_samples: [{value: 2}]}
      - {eval_time: 38m, expr: 'ALERTS{alertstate="firing"}'}
      - {eval_time: 56m, expr: ALERTS}
    alert_rule_test:
      - eval_time: 39m
        alertname: KindredLoop
        exp_alerts:
          - exp_labels: {severity: warning, controller: lasting, relation: Child, kind: Secret, field: .data}
            exp_annotations:
              summary: Controller lasting keeps running because of writes that its runs lead to.
              description: Relation Child wakes it for Secret .data. The log names an object; ask kindred why.

  - name: a hook fires when it keeps failing, and not for one error
    interval: 1m
    input_series:
      - {series: 'kindred_hook_errors_total{controller="lasting",hook="Map"}', values: _x10 1+1x30}
      - {series: 'kindred_hook_errors_total{controller="once",hook="Map"}', values: _x10 1x30}
    promql_expr_test:
      - {eval_time: 24m, expr: &firing 'count by (alertname, controller, name) (ALERTS{alertstate="firing"})'}
      - {eval_time: 25m, expr: *firing, exp_samples: [{labels: '{alertname="KindredHookFailing",controller="lasting"}', value: 1}]}

  - name: failures fire for a kindred controller that mostly fails, also at its longest backoff
    interval: 1m
    input_series:
      - {series: 'kindred_runs_total{controller="broken"}', values: 0x60}
      - {series: 'controller_runtime_reconcile_total{controller="broken"}', values: &rare 0 1x16 2x16 3x16}
      - {series: 'controller_runtime_reconcile_errors_total{controller="broken"}', values: *rare}
      - {series: 'kindred_runs_total{controller="flaky"}', values: 0+10x60}
      - {series: 'controller_runtime_reconcile_total{controller="flaky"}', values: 0+10x60}
      - {series: 'controller_runtime_reconcile_errors_total{controller="flaky"}', values: 0+2x60}
      - {series: 'kindred_runs_total{controller="idle"}', values: 5x60}
      - {series: 'controller_runtime_reconcile_total{controller="idle"}', values: 0 5x60}
      - {series: 'controller_runtime_reconcile_errors_total{controller="idle"}', values: 0 4x60}
      - {series: 'controller_runtime_reconcile_total{controller="plain"}', values: 0+1x60}
      - {series: 'controller_runtime_reconcile_errors_total{controller="plain"}', values: 0+1x60}
    promql_expr_test:
      - {eval_time: 30m, expr: *firing}
      - {eval_time: 31m, expr: *firing, exp_samples: [{labels: '{alertname="KindredRunsFailing",controller="broken"}', value: 1}]}

  - name: superseded runs fire when hardly any finishes
    interval: 1m
    input_series:
      - {series: 'kindred_runs_total{controller="starved",cause="Primary"}', values: 0+1x30}
      - {series: 'kindred_runs_total{controller="starved",cause="Config"}', values: 0+99x30}
      - {series: 'kindred_superseded_runs_total{controller="starved"}', values: 0+95x30}
      - {series: 'kindred_runs_total{controller="busy"}', values: 0+100x30}
      - {series: 'kindred_superseded_runs_total{controller="busy"}', values: 0+50x30}
    promql_expr_test:
      - {eval_time: 15m, expr: *firing}
      - {eval_time: 16m, expr: *firing, exp_samples: [{labels: '{alertname="KindredRunsSuperseded",controller="starved"}', value: 1}]}

  - name: a run fires after 15 minutes
    interval: 1m
    input_series:
      - {series: 'kindred_runs_total{controller="hung"}', values: 0x20}
      - {series: 'workqueue_longest_running_processor_seconds{controller="hung"}', values: 0+60x20}
      - {series: 'workqueue_longest_running_processor_seconds{controller="plain"}', values: 0+60x20}
    promql_expr_test:
      - {eval_time: 15m, expr: *firing}
      - {eval_time: 16m, expr: *firing, exp_samples: [{labels: '{alertname="KindredRunStuck",controller="hung"}', value: 1}]}

  - name: a queue fires when it stays behind, and not for the backlog of a start
    interval: 1m
    input_series:
      - {series: 'kindred_runs_total{job="operator"}', values: 0x30}
      - {series: 'workqueue_queue_duration_seconds_count{job="operator",name="app/Config/ConfigMap"}', values: 0+10x30}
      - {series: 'workqueue_queue_duration_seconds_sum{job="operator",name="app/Config/ConfigMap"}', values: 0+900x30}
      - {series: 'workqueue_queue_duration_seconds_count{job="operator",name="app"}', values: 0+10x30}
      - {series: 'workqueue_queue_duration_seconds_sum{job="operator",name="app"}', values: 0+2000x5 10000+1x24}
      - {series: 'workqueue_queue_duration_seconds_count{job="apiserver",name="other"}', values: 0+10x30}
      - {series: 'workqueue_queue_duration_seconds_sum{job="apiserver",name="other"}', values: 0+900x30}
    promql_expr_test:
      - {eval_time: 15m, expr: *firing}
      - {eval_time: 16m, expr: *firing, exp_samples: [{labels: '{alertname="KindredQueueBehind",name="app/Config/ConfigMap"}', value: 1}]}
