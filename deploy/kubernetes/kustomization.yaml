# Needs the secret "idmint", which docs/operations.md creates.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - service.yaml
  - disruption-budget.yaml
images:
  # Set these to the image that you built from the Dockerfile and pushed.
  - name: idmint
    newName: registry.example.com/idmint
    newTag: dev
