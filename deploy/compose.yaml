# One server with its store on a volume. Needs Compose 2.23.1 or later.
# docs/operations.md says how to start it.
name: idmint

services:
  idmint:
    build: ..
    restart: unless-stopped
    environment:
      IDMINT_STORE: ${IDMINT_STORE:-sqlite:/data/idmint.db}
      IDMINT_TOKEN_FILE: /tokens.yaml
    configs:
      - source: tokens
        target: /tokens.yaml
    volumes:
      - data:/data
    ports:
      - 127.0.0.1:8470:8470
      - 127.0.0.1:8471:8471
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s

configs:
  tokens:
    content: |
      tokens:
        - name: admin
          role: admin
          token: "${IDMINT_TOKEN:?set it to a long random text}"

volumes:
  # This is the store. `docker compose down --volumes` deletes it, and IDs then repeat.
  data:
