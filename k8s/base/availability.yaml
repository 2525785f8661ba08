apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: gardenpath-scorer}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: gardenpath-scorer}
  minReplicas: 2
  maxReplicas: 8
  metrics:
    # Of the request, which is an eighth of the limit.
    - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 400}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: gardenpath-proxy}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: gardenpath-proxy}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: gardenpath-trainer}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: gardenpath-trainer}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: gardenpath-scorer}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: gardenpath-scorer}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: gardenpath-priming}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: gardenpath-priming}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: gardenpath-stats}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: gardenpath-stats}}}
