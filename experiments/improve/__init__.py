"""The rules of `improve`: how it divides its budget, what is left to do, and what it says at the end."""
