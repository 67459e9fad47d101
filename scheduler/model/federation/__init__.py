"""What a hub stores: its members, and what Jobs ask of them."""
