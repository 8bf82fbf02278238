threshold: 5
ignore: ["fixtures/**"]
constraints: ["Totals are never rounded."]
