apiVersion: apps/v1
kind: Deployment
metadata:
  name: outcry-bid-api
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: outcry-bid-api }
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  template:
    metadata:
      labels: { app.kubernetes.io/name: outcry-bid-api }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "9091" }
    spec:
      terminationGracePeriodSeconds: 35
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: outcry-bid-api }
      containers:
        - name: bid-api
          image: outcry
          args: [bid-api]
          envFrom: [{ secretRef: { name: outcry } }]
          env:
            - { name: OUTCRY_LISTEN, value: "0.0.0.0:8081" }
            - { name: OUTCRY_ADMIN_LISTEN, value: "0.0.0.0:9091" }
            # The account's limit, divided between the replicas.
            - { name: OUTCRY_STRIPE_RATE_LIMIT, value: "50" }
          ports:
            - { name: http, containerPort: 8081 }
            - { name: admin, containerPort: 9091 }
          # Five minutes for a migration.
          startupProbe: { httpGet: { path: /healthz, port: admin }, periodSeconds: 2, failureThreshold: 150 }
          readinessProbe: { httpGet: { path: /readyz, port: admin }, periodSeconds: 2, timeoutSeconds: 2 }
          livenessProbe: { httpGet: { path: /healthz, port: admin }, timeoutSeconds: 5 }
          lifecycle:
            preStop: { sleep: { seconds: 5 } }
          resources:
            requests: { cpu: "1", memory: 256Mi }
            limits: { memory: 1Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: outcry-bid-api
spec:
  selector: { app.kubernetes.io/name: outcry-bid-api }
  ports: [{ name: http, port: 8081, targetPort: http }]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: outcry-bid-api
spec:
  maxUnavailable: 1
  # Both are unready while Postgres is down, which must not block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: outcry-bid-api }
