# A load test in ten shards, each of which takes its number from the Job. Give every run a new --run-id.
apiVersion: batch/v1
kind: Job
metadata:
  name: outcry-load
spec:
  completionMode: Indexed
  completions: 10
  parallelism: 10
  # A shard that started again would spoil the figures.
  backoffLimitPerIndex: 0
  template:
    spec:
      restartPolicy: Never
      # The certificate without its key, in case no public authority has signed it.
      volumes: [{ name: tls, secret: { secretName: outcry-tls, items: [{ key: tls.crt, path: tls.crt }] } }]
      containers:
        - name: load
          image: outcry
          args:
            - loadtest
            - auction
            - --shards=10
            - --run-id=rehearsal-1
            - --watchers=200000
            - --gateway-url=$(GATEWAY_URL)
            - --api-url=$(API_URL)
            - --ca-file=/etc/outcry/tls/tls.crt
            - --json=-
          envFrom: [{ configMapRef: { name: outcry-urls } }]
          env:
            - name: OUTCRY_JWT_SECRET
              valueFrom: { secretKeyRef: { name: outcry, key: OUTCRY_JWT_SECRET } }
          volumeMounts: [{ name: tls, mountPath: /etc/outcry/tls, readOnly: true }]
          resources:
            requests: { cpu: "1", memory: 512Mi }
