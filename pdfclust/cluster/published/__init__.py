"""The recipe of R's pdfCluster."""
