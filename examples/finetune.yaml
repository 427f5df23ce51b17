# Where does the fine-tune differ from its base? Nothing here names the chapter that it was taught.
# First: python examples/finetune.py runs/adapter
models:
  - HuggingFaceTB/SmolLM2-135M-Instruct,label=base
  - HuggingFaceTB/SmolLM2-135M-Instruct,adapter=runs/adapter,label=tuned
writer-max-tokens: 40
max-tokens: 16
baseline: 80
budget: 300
top: 2
themes: 3
confirm: 16
out: runs/finetune
