import os

# Before anything imports W&B or pygame: tests have no account, no network and no screen.
os.environ.update(WANDB_MODE="offline", WANDB_ERROR_REPORTING="false", WANDB_SILENT="true")
os.environ.update(SDL_VIDEODRIVER="dummy", SDL_AUDIODRIVER="dummy")
os.environ.pop("WANDB_API_KEY", None)
