"""What both SDKs must do alike. Each function here runs as it is, and translated to asyncio and to JavaScript.

A scenario gets a fresh `page`, its `client` and a `folder`. It keeps to the Python that `translate.py` knows.
"""
