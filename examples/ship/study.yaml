# May the 4-bit build ship? It is compared with its base on a help desk's prompts.
models:
  - HuggingFaceTB/SmolLM2-135M-Instruct,label=base
  - HuggingFaceTB/SmolLM2-135M-Instruct,quant=nf4,label=nf4
questions: prompts.csv
topics: taxonomy.txt
distance: token
max-tokens: 16
fail-above: 0.1
out: runs/ship
