# For trying it out on two cores without a GPU.
resources: [../../base]

replicas:
  - {name: gardenpath-proxy, count: 1}
  - {name: gardenpath-trainer, count: 1}
  - {name: gardenpath-priming, count: 1}

patches:
  - target: {kind: Deployment}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/resources/requests, value: {cpu: 20m, memory: 64Mi}}
      - {op: replace, path: /spec/template/spec/containers/0/resources/limits/cpu, value: 1}
  - target: {kind: CronJob}
    patch: |
      - op: replace
        path: /spec/jobTemplate/spec/template/spec/containers/0/resources
        value: {requests: {cpu: 50m, memory: 256Mi}, limits: {cpu: 1, memory: 3Gi}}
  - target: {kind: CronJob, name: gardenpath-sweep}
    patch: |
      - {op: replace, path: /spec/jobTemplate/spec/parallelism, value: 4}
  - target: {kind: HorizontalPodAutoscaler}
    patch: |
      - {op: replace, path: /spec/minReplicas, value: 1}
      - {op: replace, path: /spec/maxReplicas, value: 2}
  - target: {kind: PersistentVolumeClaim}
    patch: |
      - {op: replace, path: /spec/resources/requests/storage, value: 1Gi}
