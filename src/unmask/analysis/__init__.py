"""Looking into a recording: SNR maps, exported features and t-SNE."""
