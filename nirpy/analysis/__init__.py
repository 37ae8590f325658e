"""What passes and writers need to know about a shader. Each question about memory has one home.

| Question | Module |
|---|---|
| Which bytes of which root does an address name? | `locations` |
| May two of them overlap? | `aliasing` |
| Which bytes may an access touch, and must it? | `extents` |
| Is it volatile or coherent? | `volatility` |
| What else does an instruction read, write or order? May it go, or move? | `effects` |
| Which functions does it run? | `calls` |
"""
