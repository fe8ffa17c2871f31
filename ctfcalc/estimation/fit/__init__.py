"""Does the graph fit the data?"""
