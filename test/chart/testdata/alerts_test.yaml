# For `promtool test rules`, beside the rules of a release named "second".
rule_files: [rules.yaml]
evaluation_interval: 1m

tests:
  - name: a healthy registry with a standby and a brief onboarding is quiet
    interval: 1m
    input_series:
      - {series: 'nsregistry_leader{job="second", pod="a"}', values: 1x30}
      - {series: 'nsregistry_leader{job="second", pod="b"}', values: 0x30}
      - {series: 'nsregistry_subscribers{job="second", component="router"}', values: 2x30}
      - {series: 'nsregistry_namespaces{job="second", phase="active"}', values: 5x30}
      - {series: 'nsregistry_namespaces{job="second", phase="failed"}', values: 0x30}
      - {series: 'nsregistry_namespaces{job="second", phase="registering"}', values: 0x25 3x4}
      - {series: 'nsregistry_held_removals{job="second"}', values: 0x30}
      - {series: 'nsregistry_held_removals{job="another"}', values: 9x30}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 30m, exp_samples: []}

  - name: only standbys, and then no pod at all
    interval: 1m
    input_series:
      - {series: 'nsregistry_leader{job="second", pod="b"}', values: 0x5 stale}
    promql_expr_test:
      - expr: &firing sum without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 3m
        exp_samples: &noLeader
          - {labels: '{alertname="NsregistryNoLeader", job="second"}', value: 1}
      - {expr: *firing, eval_time: 7m, exp_samples: *noLeader}

  - name: a leader that never syncs
    interval: 1m
    input_series:
      - {series: 'nsregistry_leader{job="second", pod="a"}', values: 1x6}
    promql_expr_test:
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="NsregistryNotSynced", job="second"}', value: 1}

  - name: every other fault fires, across a change of leader
    interval: 1m
    input_series:
      - {series: 'nsregistry_leader{job="second", pod="a"}', values: 1x12 stale}
      - {series: 'nsregistry_leader{job="second", pod="b"}', values: 0x12 1x5}
      - {series: 'nsregistry_namespaces{job="second", pod="a", phase="failed"}', values: 1x12 stale}
      - {series: 'nsregistry_namespaces{job="second", pod="b", phase="failed"}', values: _x13 1x5}
      - {series: 'nsregistry_namespaces{job="second", phase="registering"}', values: 1x18}
      - {series: 'nsregistry_subscribers{job="second", component="router"}', values: 0x18}
      - {series: 'nsregistry_subscribers{job="second", component="executor"}', values: 1x18}
      - {series: 'nsregistry_held_removals{job="second"}', values: 3x18}
      - {series: 'nsregistry_warnings{job="second", code="contested"}', values: 1x18}
      - {series: 'nsregistry_unsafe_storagesvc_pods{job="second"}', values: 1x18}
    promql_expr_test:
      - expr: *firing
        eval_time: 16m
        exp_samples:
          - {labels: '{alertname="NsregistryArchivesAtRisk", job="second"}', value: 1}
          - {labels: '{alertname="NsregistryComponentAbsent", job="second", component="router"}', value: 1}
          - {labels: '{alertname="NsregistryRemovalsHeld", job="second"}', value: 1}
          - {labels: '{alertname="NsregistryTenantFailed", job="second"}', value: 1}
          - {labels: '{alertname="NsregistryTenantStuck", job="second", phase="registering"}', value: 1}
          - {labels: '{alertname="NsregistryWritesContested", job="second"}', value: 1}
