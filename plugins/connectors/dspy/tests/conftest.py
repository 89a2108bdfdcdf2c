import os

# Otherwise DSPy downloads a table of models' prices.
os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
