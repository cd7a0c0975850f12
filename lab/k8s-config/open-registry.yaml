version: 0.1
log: {level: warn, accesslog: {disabled: true}}
storage: {filesystem: {rootdirectory: "@HOME@/open-registry"}}
http: {addr: ":5000", secret: lab}
