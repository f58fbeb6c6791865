# Alerts for kindred controllers. kindred init wrote this file once, and will not change it.
# They cover every kindred operator that Prometheus scrapes; to narrow them, add a job matcher to each metric.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: kindred-rules
  namespace: system
  labels:
    control-plane: controller-manager
    app.kubernetes.io/managed-by: kustomize
spec:
  groups:
    - name: kindred
      rules:
        # The series appears at the first loop, already above zero, and rate() misses that step.
        - alert: KindredLoop
          expr: |
            sum by (namespace, job, controller, relation, kind, field) (
              rate(kindred_loop_runs_total[5m]) > 0
              or kindred_loop_runs_total unless kindred_loop_runs_total offset 5m
            )
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: Controller {{ $labels.controller }} keeps running because of writes that its runs lead to.
            description: Relation {{ $labels.relation }} wakes it for {{ $labels.kind }} {{ $labels.field }}. The log names an object; ask kindred why.

        # This series too appears at the first failure.
        - alert: KindredHookFailing
          expr: |
            sum by (namespace, job, controller, relation, kind, hook) (
              rate(kindred_hook_errors_total[10m]) > 0
              or kindred_hook_errors_total unless kindred_hook_errors_total offset 10m
            )
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The {{ $labels.hook }} hook of relation {{ $labels.relation }} in controller {{ $labels.controller }} keeps failing.
            description: Changes may not reach their primaries. The log has the errors.

        - alert: KindredRunsFailing
          expr: |
            sum by (namespace, job, controller) (rate(controller_runtime_reconcile_errors_total[20m]))
              / sum by (namespace, job, controller) (rate(controller_runtime_reconcile_total[20m])) > 0.5
            and on (namespace, job, controller) kindred_runs_total
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: Most runs of controller {{ $labels.controller }} fail.
            description: kindred inspect lists the objects and their errors.

        - alert: KindredRunsSuperseded
          expr: |
            sum by (namespace, job, controller) (rate(kindred_superseded_runs_total[5m]))
              / sum by (namespace, job, controller) (rate(kindred_runs_total[5m])) > 0.9
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Nearly all runs of controller {{ $labels.controller }} give way to the next before they finish.
            description: kindred inspect shows which relation wakes them. Narrow it with on=, or give it a debounce.

        - alert: KindredRunStuck
          expr: |
            max by (namespace, job, controller) (workqueue_longest_running_processor_seconds) > 900
            and on (namespace, job, controller) kindred_runs_total
          labels: {severity: warning}
          annotations:
            summary: A run of controller {{ $labels.controller }} has taken over 15 minutes.
            description: It holds a worker. kindred inspect names the object.

        # A relation's queue is named <controller>/<Relation>/<Kind>.
        - alert: KindredQueueBehind
          expr: |
            sum by (namespace, job, name) (rate(workqueue_queue_duration_seconds_sum[5m]))
              / sum by (namespace, job, name) (rate(workqueue_queue_duration_seconds_count[5m])) > 60
            and on (namespace, job) kindred_runs_total
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Work waits over a minute in queue {{ $labels.name }}.
            description: Add workers, or find the relation that fills it with kindred inspect.
