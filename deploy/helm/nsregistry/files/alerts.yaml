# Prometheus alerting rules. The chart replaces the job with the release's name.
# Aggregating by job keeps an alert's timer running when the leader changes.
groups:
  - name: nsregistry
    rules:
      - alert: NsregistryNoLeader
        expr: max by (job) (nsregistry_leader{job="nsregistry"}) == 0 or absent(nsregistry_leader{job="nsregistry"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }} has no leader"
          description: Tenants are still served, but none is added or removed, and a component that restarts cannot get ready. Read the pods' logs and run `nsregistry doctor`.

      # Until its first sync a leader has none of the gauges below, so no other alert would fire.
      - alert: NsregistryNotSynced
        expr: max by (job) (nsregistry_leader{job="nsregistry"}) == 1 unless max by (job) (nsregistry_held_removals{job="nsregistry"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The leader of {{ $labels.job }} has not read the cluster"
          description: It serves nothing until it has. Its log and /readyz name the cause; `nsregistry doctor` finds a missing permission.

      - alert: NsregistryComponentAbsent
        expr: max by (job, component) (nsregistry_subscribers{job="nsregistry"}) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "No {{ $labels.component }} is connected to {{ $labels.job }}"
          description: It learns of no new tenant, and if it is required, none becomes active. Run `nsregistry status` and read the component's log.

      - alert: NsregistryTenantFailed
        expr: max by (job) (nsregistry_namespaces{job="nsregistry", phase="failed"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Failed tenants: {{ $value }}"
          description: Retries are not healing them. Run `nsregistry list --phase failed`, then `nsregistry describe NAME`.

      - alert: NsregistryTenantStuck
        expr: max by (job, phase) (nsregistry_namespaces{job="nsregistry", phase=~"discovered|registering|deregistering"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Tenants still {{ $labels.phase }}: {{ $value }}"
          description: "Run `nsregistry list --phase {{ $labels.phase }}` to see what each is waiting for."

      - alert: NsregistryRemovalsHeld
        expr: max by (job) (nsregistry_held_removals{job="nsregistry"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Removals waiting for approval: {{ $value }}"
          description: The brake holds a removal, a suspension or a deletion of objects for these tenants. `nsregistry status` says which. Undo the change, or run `nsregistry approve-removals`.

      - alert: NsregistryWritesContested
        expr: max by (job) (nsregistry_warnings{job="nsregistry", code="contested"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Objects that another writer keeps changing: {{ $value }}"
          description: Repairs have backed off, so they may be wrong for a while. The metric nsregistry_contested_total and the Event Contested name the object and the writer; make that writer leave it alone.

      - alert: NsregistryArchivesAtRisk
        expr: max by (job) (nsregistry_unsafe_storagesvc_pods{job="nsregistry"}) > 0
        labels: {severity: critical}
        annotations:
          summary: "Pods of storagesvc that will delete tenants' archives: {{ $value }}"
          description: Their pruner sees only the Packages of Fission's static namespaces. Run `nsregistry doctor`, which names the pods and the fix.
