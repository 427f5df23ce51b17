# What does 4-bit quantisation change in SmolLM2-135M? The budget is cut to fit two CPU cores.
models:
  - HuggingFaceTB/SmolLM2-135M-Instruct,label=base
  - HuggingFaceTB/SmolLM2-135M-Instruct,quant=nf4,label=nf4
writer: HuggingFaceTB/SmolLM2-360M-Instruct
writer-max-tokens: 48
include: I-XVII  # The chapters on diseases.
max-tokens: 24
baseline: 40
budget: 80
top: 1
themes: 2
confirm: 11
out: runs/demo
