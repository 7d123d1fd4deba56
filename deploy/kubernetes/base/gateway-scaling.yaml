apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: outcry-gateway
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: outcry-gateway }
---
# Idle watchers use no CPU until the last minute of a sale, so CPU would scale too late.
# The metric comes from prometheus-adapter, with the rule in ../prometheus-adapter.yaml.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: outcry-gateway
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: outcry-gateway }
  minReplicas: 3
  maxReplicas: 60
  metrics:
    - type: Pods
      pods:
        metric: { name: outcry_gateway_connections }
        # With one of three lost, the other two hold about 50,000 each.
        target: { type: AverageValue, averageValue: "33000" }
  behavior:
    # Each pod that goes makes its watchers reconnect.
    scaleDown:
      stabilizationWindowSeconds: 900
      policies: [{ type: Pods, value: 1, periodSeconds: 120 }]
