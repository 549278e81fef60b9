apiVersion: v1
kind: Service
metadata:
  name: idmint
  labels:
    app.kubernetes.io/name: idmint
spec:
  selector:
    app.kubernetes.io/name: idmint
  ports:
    - {name: http, port: 8470, targetPort: http}
    - {name: resp, port: 8471, targetPort: resp}
