# What projects.py measures. A fault, which a model wrote, is [path, line, old, new].
httpie/cli:
  commit: 5b604c37c6c67e18e7c3e9aee6c88a8c22b98345
  fault: [httpie/utils.py, 117, ">=", ">"]
miguelgrinberg/microblog:
  commit: a975ef64864354867c88e0ed3a17ba7d17dca752
  fault: [app/models.py, 154, "is not", "is"]
encode/httpx:
  commit: ae1b9f66238f75ced3ced5e4485408435de10768
  fault: [httpx/_status_codes.py, 57, "200", "201"]
toss/es-toolkit:
  commit: a1918b04e0e46e70000e0b6b048f1aabaafc1afb
  fault: [src/array/chunk.ts, 29, ceil, floor]
markedjs/marked:
  commit: 681373ccc058b5dc93c1f63291d755d7d714c2fa
  fault: [src/Tokenizer.ts, 132, "[1]", "[0]"]
  settings: {test_setup: "npm run build:esbuild"}
alan2207/bulletproof-react:
  commit: 9506629ed003a561c6627735480cce4994244bb4
  fault: [apps/react-vite/src/hooks/use-disclosure.ts, 8, "!", ""]
  settings: {test_files: [apps/react-vite/.env]}
sahat/hackathon-starter:
  commit: dbcac7a7b159bf6b8e93eb071a6f066c0b0ab6c8
  fault: [config/flash.js, 16, delete, void]
opencontainers/runc:
  commit: 76d9cf5da5683ff449ae967db58fa8c5927ca54b
  fault: [libcontainer/specconv/spec_linux.go, 689, "<", ">"]
yuin/goldmark:
  commit: 6ed00da2d6d53d831827e54ee5d334f4544693b9
  fault: [parser/atx_heading.go, 91, ">", ">="]
sharkdp/fd:  # 8.6.0
  commit: d5bca085dd9f9091226bc01dc9b579979aad735f
  fault: [src/filter/size.rs, 68, "<=", "<"]
google/gson:  # 2.10
  commit: dd92e49b279f335006433148e673fdfb2c387074
  fault: [gson/src/main/java/com/google/gson/JsonArray.java, 69, "!", ""]
jekyll/jekyll:  # 4.3.1
  commit: 91e00b20822842c80f2db06ab24dce63498845ae
  fault: [lib/jekyll/utils.rb, 22, capitalize, upcase]
