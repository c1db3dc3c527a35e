"""What is asked: parameters, models, resampling schemes, and the definitions of bias and variance."""
