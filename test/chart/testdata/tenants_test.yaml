# The dashboard's table of tenants. The label "namespace" of Fission's series is where its pods run.
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'fission_function_calls_total{namespace="fission", pod="router-1", function_namespace="a"}', values: 0+600x5}
      - {series: 'fission_function_calls_total{namespace="fission", pod="router-2", function_namespace="a"}', values: 0+300x5}
      - {series: 'fission_function_calls_total{namespace="fission", pod="router-1", function_namespace="b"}', values: 0+60x5}
      - {series: 'fission_function_errors_total{namespace="fission", pod="router-1", function_namespace="b"}', values: 0+30x5}
      - {series: 'fission_function_cold_starts_total{namespace="fission", function_namespace="b"}', values: 7x5}
      - {series: 'kube_pod_status_phase{namespace="a", pod="poolmgr-1", phase="Running"}', values: 1x5}
      - {series: 'kube_pod_status_phase{namespace="a", pod="poolmgr-1", phase="Pending"}', values: 0x5}
      - {series: 'kube_pod_status_ready{namespace="a", pod="poolmgr-1", condition="true"}', values: 1x5}
      - {series: 'kube_pod_status_phase{namespace="a", pod="newdeploy-1", phase="Pending"}', values: 1x5}
      - {series: 'kube_pod_status_phase{namespace="a", pod="database-0", phase="Pending"}', values: 1x5}
      - {series: 'kube_resourcequota{namespace="a", resourcequota="nsregistry", resource="pods", type="used"}', values: 3x5}
      - {series: 'kube_resourcequota{namespace="a", resourcequota="nsregistry", resource="pods", type="hard"}', values: 4x5}
      - {series: 'kube_resourcequota{namespace="a", resourcequota="nsregistry", resource="secrets", type="used"}', values: 1x5}
      - {series: 'kube_resourcequota{namespace="a", resourcequota="nsregistry", resource="secrets", type="hard"}', values: 10x5}
    promql_expr_test:
      - expr: '{__name__=~"calls|errors|coldStarts|pods|unready|quota"}'
        eval_time: 5m
        exp_samples:
          - {labels: 'calls{namespace="a"}', value: 15}
          - {labels: 'calls{namespace="b"}', value: 1}
          - {labels: 'errors{namespace="b"}', value: 0.5}
          - {labels: 'coldStarts{namespace="b"}', value: 7}
          - {labels: 'pods{namespace="a"}', value: 2}
          - {labels: 'unready{namespace="a"}', value: 1}
          - {labels: 'quota{namespace="a"}', value: 0.75}
