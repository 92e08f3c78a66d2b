info:
  version: @project.version@
spring:
  datasource:
    password: ${DB_PASSWORD:example-secret}
interface:
  auth: ${AUTH_URL:http://${AUTH_HOST:svc-auth-back}:60081}/auth-api
  c2c: http://localhost:8080/c2c
  billing: http://svc-billing-back:60090/billing
---
spring.config.activate.on-profile: dev | stg
interface:
  c2c: http://svc-c2c-back:60084/c2c
  orders: ${interface.c2c}/orders?key=${API_KEY}
