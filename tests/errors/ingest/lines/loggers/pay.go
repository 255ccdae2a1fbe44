package main

import (
	"errors"
	"log/slog"
	"os"

	"github.com/rs/zerolog"
	"github.com/sirupsen/logrus"
	"go.uber.org/zap"
)

const trace = "4bf92f3577b34da6a3ce929d0e0e4736"

var failure = errors.New("no funds")

func charge(log *zap.SugaredLogger) {
	log.Errorw("charge failed", "error", failure)
}

func main() {
	ids := map[string]interface{}{"service": "pay", "user_id": "u1", "trace_id": trace}
	switch os.Args[1] {
	case "slog":
		log := slog.New(slog.NewJSONHandler(os.Stdout, nil)).With("service", "pay", "user_id", "u1", "trace_id", trace)
		log.Info("started")
		log.Warn("slow")
		log.Error("charge failed", "err", failure)
	case "zap":
		config := zap.NewProductionConfig()
		config.OutputPaths, config.InitialFields = []string{"stdout"}, ids
		log, _ := config.Build()
		log.Info("started")
		log.Warn("slow")
		charge(log.Sugar())
	case "zerolog":
		log := zerolog.New(os.Stdout).With().Timestamp().Fields(ids).Logger()
		log.Info().Msg("started")
		log.Warn().Msg("slow")
		log.Error().Err(failure).Msg("charge failed")
	case "logrus":
		logrus.SetFormatter(&logrus.JSONFormatter{})
		logrus.SetOutput(os.Stdout)
		log := logrus.WithFields(ids)
		log.Info("started")
		log.Warn("slow")
		log.WithError(failure).Error("charge failed")
	}
}
