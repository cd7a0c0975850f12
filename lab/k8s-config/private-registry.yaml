version: 0.1
log: {level: warn, accesslog: {disabled: true}}
storage: {filesystem: {rootdirectory: "@HOME@/private-registry"}}
http: {addr: ":5443", secret: lab, tls: {certificate: keys/server.crt, key: keys/server.key}}
auth: {htpasswd: {realm: lab, path: htpasswd}}
