"""What can be done with a question. No view imports the classes that offer it."""
