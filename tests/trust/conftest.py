from trust_kit import back_end  # noqa: F401
