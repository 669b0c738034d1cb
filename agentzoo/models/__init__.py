"""The torch modules that algorithms share: policies, critics, optimisers and replay."""
