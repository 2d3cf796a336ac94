"""Read numeric arrays: pictures, rasters, NetCDF, HDF5 and seismic traces."""
