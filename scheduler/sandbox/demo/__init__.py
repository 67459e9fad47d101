"""A short tour of Berth on a throwaway sandbox."""
