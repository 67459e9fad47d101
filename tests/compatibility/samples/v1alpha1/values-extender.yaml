mode: extender
config:
  profiles: [{schedulerName: default-scheduler}]
image: {tag: "1.2.3"}
plugins: {configMap: own-rules, load: [rules.py]}
disruptionBudget: false
flowSchema: false
