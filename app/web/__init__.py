"""What all routes share: the application, its guard and its errors."""
