"""Policy-gradient learning of options, after Levy & Shimkin (2011; "LS") and Bacon, Harb & Precup (2017; "OC").

"SPS" is Sutton, Precup & Singh (1999). Names load on first use, so that `hopt --help` need not import numba.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
