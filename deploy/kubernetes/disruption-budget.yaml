apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: idmint
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: idmint
