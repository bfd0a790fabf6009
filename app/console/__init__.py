"""The web console at /, which uses only the public interface."""
