# Where and how does a fine-tune differ from its base? Nothing here says what it was taught.
# finetune.py made the adapter. The sizes are cut to fit two CPU cores.
models:
  - HuggingFaceTB/SmolLM2-135M-Instruct,label=base
  - HuggingFaceTB/SmolLM2-135M-Instruct,adapter=adapter,label=tuned
writer-max-tokens: 40
max-tokens: 12
baseline: 40
budget: 120
top: 0
themes: 2
confirm: 20
out: runs/demo
