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
      containers:
        - name: load
          image: outcry
          args:
            - loadtest
            - auction
            - --shards=10
            - --run-id=rehearsal-1
            - --watchers=200000
            - --gateway-url=http://outcry-gateway:8080
            - --api-url=http://outcry-bid-api:8081
            - --json=-
          env:
            - name: OUTCRY_JWT_SECRET
              valueFrom: { secretKeyRef: { name: outcry, key: OUTCRY_JWT_SECRET } }
          resources:
            requests: { cpu: "1", memory: 512Mi }
