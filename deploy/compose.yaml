# lake-kg behind nginx with TLS. The variables come from .env beside this file. See docs/operating.md.
name: lake-kg

services:
  kg:
    build:
      context: ..
      dockerfile: deploy/Containerfile
    init: true
    restart: unless-stopped
    stop_grace_period: 5m
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    env_file:
      - path: secrets.env
        required: false
    volumes:
      - store:/var/lib/lake-kg
      - ./kg.toml:/var/lib/lake-kg/store/kg.toml:ro
      - ${KG_LAKE:?name the folder of the lake}:/data/lake:ro
      - ${KG_BACKUPS:?name a folder for backups}:/var/backups/lake-kg

  proxy:
    image: nginx:stable
    restart: unless-stopped
    depends_on:
      kg:
        condition: service_healthy
        restart: true
    ports: ["80:80", "443:443"]
    environment:
      KG_HOST: ${KG_HOST:?name the host that users see}
      KG_UPSTREAM: kg:7878
    volumes:
      - ./nginx.conf:/etc/nginx/templates/default.conf.template:ro
      - ${KG_CERTIFICATES:?name the folder with fullchain.pem and privkey.pem}:/etc/ssl/lake-kg:ro

volumes:
  store:
