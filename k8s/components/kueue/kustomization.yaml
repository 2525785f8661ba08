# Sweeps wait in a Kueue queue. Put your LocalQueue's name in place of `default`.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: CronJob, name: gardenpath-sweep}
    patch: |
      - {op: add, path: /spec/jobTemplate/metadata/labels/kueue.x-k8s.io~1queue-name, value: default}
      - {op: add, path: /spec/jobTemplate/spec/suspend, value: true}
