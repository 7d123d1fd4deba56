apiVersion: apps/v1
kind: Deployment
metadata:
  name: outcry-gateway
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: outcry-gateway }
  # One gateway's watchers move at a time, and their new place is ready first.
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  minReadySeconds: 25
  template:
    metadata:
      labels: { app.kubernetes.io/name: outcry-gateway }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "9090" }
    spec:
      # The pause before the stop and the drain must fit in this.
      terminationGracePeriodSeconds: 35
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: outcry-gateway }
      containers:
        - name: gateway
          image: outcry
          args: [gateway]
          env:
            - { name: OUTCRY_LISTEN, value: "0.0.0.0:8080" }
            - { name: OUTCRY_ADMIN_LISTEN, value: "0.0.0.0:9090" }
            - name: OUTCRY_API_URL
              valueFrom: { configMapKeyRef: { name: outcry-urls, key: API_URL } }
            - { name: OUTCRY_DRAIN_SECONDS, value: "20" }
            # The Secret's other keys are the bid API's alone.
            - name: OUTCRY_REDIS_URL
              valueFrom: { secretKeyRef: { name: outcry, key: OUTCRY_REDIS_URL } }
            - name: OUTCRY_JWT_SECRET
              valueFrom: { secretKeyRef: { name: outcry, key: OUTCRY_JWT_SECRET, optional: true } }
            - name: OUTCRY_JWKS_URL
              valueFrom: { secretKeyRef: { name: outcry, key: OUTCRY_JWKS_URL, optional: true } }
            - name: OUTCRY_JWT_ISSUER
              valueFrom: { secretKeyRef: { name: outcry, key: OUTCRY_JWT_ISSUER, optional: true } }
            - name: OUTCRY_JWT_AUDIENCE
              valueFrom: { secretKeyRef: { name: outcry, key: OUTCRY_JWT_AUDIENCE, optional: true } }
            - name: OUTCRY_ALLOW_ORIGIN
              valueFrom: { secretKeyRef: { name: outcry, key: OUTCRY_ALLOW_ORIGIN, optional: true } }
            - name: OUTCRY_REDIS_PREFIX
              valueFrom: { secretKeyRef: { name: outcry, key: OUTCRY_REDIS_PREFIX, optional: true } }
          ports:
            - { name: http, containerPort: 8080 }
            - { name: admin, containerPort: 9090 }
          readinessProbe: { httpGet: { path: /readyz, port: admin }, periodSeconds: 2, timeoutSeconds: 2 }
          livenessProbe: { httpGet: { path: /healthz, port: admin }, timeoutSeconds: 5 }
          lifecycle:
            # The load balancer stops sending watchers here before the gateway tells its own to move.
            preStop: { sleep: { seconds: 5 } }
          resources:
            # Most of the memory is the kernel's, for sockets. A CPU limit would stall prices in a burst.
            requests: { cpu: "1", memory: 512Mi }
            limits: { memory: 1Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: outcry-gateway
spec:
  selector: { app.kubernetes.io/name: outcry-gateway }
  ports: [{ name: http, port: 8080, targetPort: http }]
