# One list, so that the pods can share their common parts.
apiVersion: v1
kind: List
items:
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: gardenpath-proxy}
  spec:
    replicas: 2
    selector: {matchLabels: {app: gardenpath-proxy}}
    template:
      metadata:
        labels: {app: gardenpath-proxy}
      spec:
        automountServiceAccountToken: false
        enableServiceLinks: false
        securityContext: &restricted-pod
          runAsNonRoot: true
          runAsUser: 10001
          runAsGroup: 10001
          fsGroup: 10001
          fsGroupChangePolicy: OnRootMismatch
          seccompProfile: {type: RuntimeDefault}
        volumes: [{name: tls, secret: {secretName: gardenpath-tls}}]
        containers:
        - name: main
          image: gardenpath-proxy
          securityContext: &restricted
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          env:
          - &namespace {name: GARDENPATH_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
          - {name: DOMAIN, value: .$(GARDENPATH_NAMESPACE).svc.cluster.local}
          volumeMounts: [{name: tls, mountPath: /etc/gardenpath/tls, readOnly: true}]
          readinessProbe: {tcpSocket: {port: 8443}, periodSeconds: 2}
          livenessProbe: {tcpSocket: {port: 8443}}
          resources: {requests: {cpu: 50m, memory: 64Mi}, limits: {cpu: 1, memory: 256Mi}}

- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: gardenpath-stats}
  spec:
    replicas: 2
    selector: {matchLabels: {app: gardenpath-stats}}
    template:
      metadata:
        labels: {app: gardenpath-stats, gardenpath/role: service}
        annotations: &scraped {prometheus.io/scrape: "true", prometheus.io/port: "9090"}
      spec:
        automountServiceAccountToken: false
        enableServiceLinks: false
        securityContext: *restricted-pod
        volumes: &volumes
        - &tmp {name: tmp, emptyDir: {}}
        - {name: tokens, secret: {secretName: gardenpath-tokens}}
        containers:
        - &service
          name: main
          image: gardenpath-stats
          securityContext: *restricted
          envFrom: &store [{configMapRef: {name: gardenpath}}, {secretRef: {name: gardenpath-store}}]
          env: &environment
          - *namespace
          - {name: GARDENPATH_TOKENS, value: /etc/gardenpath/tokens}
          # torch would start a thread for each core of the node.
          - &threads {name: OMP_NUM_THREADS, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
          volumeMounts: &mounts
          - &at-tmp {name: tmp, mountPath: /tmp}
          - {name: tokens, mountPath: /etc/gardenpath, readOnly: true}
          startupProbe: {grpc: {port: 50051}, periodSeconds: 2, failureThreshold: 150}
          readinessProbe: {grpc: {port: 50051}, timeoutSeconds: 10}
          livenessProbe: {tcpSocket: {port: 50051}, timeoutSeconds: 10}
          resources: {requests: {cpu: 500m, memory: 1Gi}, limits: {cpu: 4, memory: 6Gi}}

- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: gardenpath-trainer}
  spec:
    replicas: 2
    selector: {matchLabels: {app: gardenpath-trainer}}
    template:
      metadata:
        labels: {app: gardenpath-trainer, gardenpath/role: service}
        annotations: *scraped
      spec:
        serviceAccountName: gardenpath-trainer
        enableServiceLinks: false
        securityContext: *restricted-pod
        volumes: *volumes
        containers: [{<<: *service, image: gardenpath-trainer}]

- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: gardenpath-scorer}
  spec:
    # The autoscaler sets the replicas.
    selector: {matchLabels: {app: gardenpath-scorer}}
    template:
      metadata:
        labels: {app: gardenpath-scorer, gardenpath/role: service}
        annotations: *scraped
      spec:
        automountServiceAccountToken: false
        enableServiceLinks: false
        securityContext: *restricted-pod
        volumes: *volumes
        containers: [{<<: *service, image: gardenpath-scorer}]

- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: gardenpath-priming}
  spec:
    replicas: 2
    selector: {matchLabels: {app: gardenpath-priming}}
    template:
      metadata:
        labels: {app: gardenpath-priming, gardenpath/role: service}
        annotations: *scraped
      spec:
        automountServiceAccountToken: false
        enableServiceLinks: false
        securityContext: *restricted-pod
        volumes: *volumes
        containers: [{<<: *service, image: gardenpath-priming}]

- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: gardenpath-minio, labels: {gardenpath/part: minio}}
  spec:
    strategy: {type: Recreate}
    selector: {matchLabels: {app: gardenpath-minio}}
    template:
      metadata:
        labels: {app: gardenpath-minio}
      spec:
        automountServiceAccountToken: false
        enableServiceLinks: false
        securityContext: *restricted-pod
        volumes: [*tmp, {name: data, persistentVolumeClaim: {claimName: gardenpath-minio}}]
        initContainers:
        - name: bucket
          image: gardenpath-proxy
          command: [mkdir, -p, /data/gardenpath]
          securityContext: *restricted
          volumeMounts: [&at-data {name: data, mountPath: /data}]
          resources: {requests: {cpu: 10m, memory: 32Mi}, limits: {cpu: 1, memory: 64Mi}}
        containers:
        - name: main
          image: quay.io/minio/minio:RELEASE.2025-04-22T22-12-26Z
          imagePullPolicy: IfNotPresent
          args: [server, /data, --certs-dir, /tmp/certs]
          securityContext: *restricted
          env:
          - {name: MINIO_ROOT_USER, valueFrom: {secretKeyRef: {name: gardenpath-store, key: AWS_ACCESS_KEY_ID}}}
          - {name: MINIO_ROOT_PASSWORD, valueFrom: {secretKeyRef: {name: gardenpath-store, key: AWS_SECRET_ACCESS_KEY}}}
          - {name: MINIO_UPDATE, value: "off"}
          - {name: MINIO_BROWSER, value: "off"}
          volumeMounts: [*at-tmp, *at-data]
          readinessProbe: {httpGet: {path: /minio/health/cluster, port: 9000}, periodSeconds: 2, timeoutSeconds: 10}
          livenessProbe: {httpGet: {path: /minio/health/live, port: 9000}, timeoutSeconds: 10}
          resources: {requests: {cpu: 250m, memory: 512Mi}, limits: {cpu: 2, memory: 2Gi}}

# These two never run. The trainer makes its Jobs from their templates, so overlays can patch them like any workload.
- apiVersion: batch/v1
  kind: CronJob
  metadata: {name: gardenpath-sweep}
  spec:
    schedule: "@yearly"
    suspend: true
    jobTemplate:
      metadata:
        annotations: {gardenpath/runs-per-pod: "1"}
      spec:
        completionMode: Indexed
        completions: 1  # The trainer sets this.
        parallelism: 12
        backoffLimitPerIndex: 4
        ttlSecondsAfterFinished: 86400
        podFailurePolicy: &failures
          rules:
          # 42: another try would fail too. 143: it was told to stop, and has saved its state.
          - {action: FailJob, onExitCodes: {operator: In, values: [42]}}
          - {action: Ignore, onExitCodes: {operator: In, values: [143]}}
          - {action: Ignore, onPodConditions: [{type: DisruptionTarget}]}
        template:
          metadata:
            labels: {gardenpath/role: sweep}
          spec:
            restartPolicy: Never
            terminationGracePeriodSeconds: 120
            automountServiceAccountToken: false
            enableServiceLinks: false
            securityContext: *restricted-pod
            volumes: [*tmp]
            containers:
            - name: main
              image: gardenpath-trainer
              securityContext: *restricted
              terminationMessagePolicy: FallbackToLogsOnError
              envFrom: *store
              env: [*threads]
              volumeMounts: [*at-tmp]
              resources: {requests: {cpu: 4, memory: 4Gi}, limits: {cpu: 4, memory: 8Gi}}

- apiVersion: batch/v1
  kind: CronJob
  metadata: {name: gardenpath-study}
  spec:
    schedule: "@yearly"
    suspend: true
    jobTemplate:
      spec:
        backoffLimit: 6
        ttlSecondsAfterFinished: 86400
        podFailurePolicy: *failures
        template:
          metadata:
            labels: {gardenpath/role: study}
          spec:
            restartPolicy: Never
            automountServiceAccountToken: false
            enableServiceLinks: false
            securityContext: *restricted-pod
            volumes: *volumes
            containers:
            - name: main
              image: gardenpath-trainer
              securityContext: *restricted
              terminationMessagePolicy: FallbackToLogsOnError
              envFrom: *store
              env: *environment
              volumeMounts: *mounts
              resources: {requests: {cpu: 100m, memory: 512Mi}, limits: {cpu: 1, memory: 4Gi}}
